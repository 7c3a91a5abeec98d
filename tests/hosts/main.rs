//! The real hosts, against scripted models. `tests/run` installs them and runs these without a network.

mod pi;
