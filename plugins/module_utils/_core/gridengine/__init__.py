"""All that knows the commands, XML and dialects of Grid Engine."""
