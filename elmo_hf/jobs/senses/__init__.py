"""Find the uses of a word in corpora, group them into senses, and measure how they change."""
