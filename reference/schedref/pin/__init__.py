"""Reservations, resize decisions and node pins, after Ray Train."""
