"""The campaign on managers that share a store. See ../README.md."""
