"""Crafter, with scripted skills. Importing this package's modules needs the extra `crafter`."""
