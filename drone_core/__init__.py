"""What every part shares: geometry, missions, settings, records and topics."""
