"""An experiment as it is declared, and the noise that its seeds stand for."""
