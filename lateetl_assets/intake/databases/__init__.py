"""The databases that a source can be in, read through ADBC."""
