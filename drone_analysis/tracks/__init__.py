"""Progress along a route, for our flights and for anyone's track."""
