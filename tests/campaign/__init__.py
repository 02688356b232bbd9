"""The seeded fault campaign. See README.md."""
