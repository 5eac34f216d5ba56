"""One module per command. Heavy libraries load inside a command, so that --help is instant."""
