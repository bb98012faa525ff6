"""From a table of cells to items: its layout, the types of its columns, and their bins."""
