"""A first model, drafted from the files in a folder."""
