"""Deciding what a folder holds: its files, its splits and where its labels come from."""
