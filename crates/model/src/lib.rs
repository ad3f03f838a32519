//! Application, AppProject and settings.
