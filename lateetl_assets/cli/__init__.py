"""The lateetl command."""
