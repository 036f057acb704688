"""Cameras that learn by themselves, and the training jobs behind that.

`gathering` and `scene` run in a camera's worker. The rest runs once, on the learner's thread.
"""
