"""From the groups that own hosts to the configuration and the policy of a condo."""
