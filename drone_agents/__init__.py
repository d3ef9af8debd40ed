"""The arms, and the guidance, stall recovery and motor stage that they share."""
