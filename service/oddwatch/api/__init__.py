"""Routes and access control."""
