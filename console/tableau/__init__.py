"""Everything said to Tableau, over REST or to its Repository. Start at `gateway.Gateways`."""
