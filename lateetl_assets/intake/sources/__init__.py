"""What a source offers, its fingerprint and its rows: files, tables, frames and the model itself."""
