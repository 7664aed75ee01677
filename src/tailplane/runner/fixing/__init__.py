"""From a proved cause to a tested patch."""
