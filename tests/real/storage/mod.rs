//! Undo against real provisioners, with real files in the volumes.

/// Makes two tests of each function that takes a `Driver`.
macro_rules! test_with_each_driver {
    ($($test:ident),+ $(,)?) => {
        mod csi {
            $(#[test]
            fn $test() {
                super::$test(super::Driver::Csi);
            })+
        }

        mod local_path {
            $(#[test]
            fn $test() {
                super::$test(super::Driver::LocalPath);
            })+
        }
    };
}

pub mod cluster;
pub mod csi;
mod deleted_volumes;
pub mod disk;
mod expiry;
mod keeping;
mod kubelet;
mod local_path;
pub mod provisioner;
mod shared_folder;
mod undo;
