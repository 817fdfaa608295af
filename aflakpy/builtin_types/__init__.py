"""The value types that come with the core, declared as a pack declares its own."""
