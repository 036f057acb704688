"""Camera workers, and all that runs beside them in a service."""
