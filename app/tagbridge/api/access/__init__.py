"""Who may make a request, checked before its body is read."""
