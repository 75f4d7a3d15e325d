"""Long statistical studies, each a command of its own."""
