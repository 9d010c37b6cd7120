"""What is kept on disk: the ledger, the journal and saved snapshots."""
