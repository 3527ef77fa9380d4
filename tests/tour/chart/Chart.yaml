apiVersion: v2
name: web
description: The app of the tour and of the manual's examples.
version: 1.0.0
