"""Training for the service, in a process of its own: `python -m oddwatch.jobs.lessons FOLDER`."""
