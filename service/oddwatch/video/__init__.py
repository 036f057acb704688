"""Reading and writing video, and the drawn scene."""
