"""Stand-ins for whole modules, which `imports.stand_in` loads under their standard names."""
