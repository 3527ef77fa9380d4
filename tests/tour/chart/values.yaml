persistence:
  enabled: false
