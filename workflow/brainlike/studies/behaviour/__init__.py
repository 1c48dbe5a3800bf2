"""The `behaviour` target: a reader's word evidence against human lexical decisions."""
