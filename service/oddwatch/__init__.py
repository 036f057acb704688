"""Learns what is normal on a camera, then says what is not, where and why."""
