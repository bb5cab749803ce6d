"""Views of the whole board. They only read the ledger."""
