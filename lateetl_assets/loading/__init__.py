"""One table's load: discover, receive, recognise what was sent before, and store."""
