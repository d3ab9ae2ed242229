"""The base of every explanation method, and running one."""
