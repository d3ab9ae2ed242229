"""One module for each command. Each holds a click command called `command`."""
