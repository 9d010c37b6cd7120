"""The statement: what each owner group's hosts offered, and who used them."""
