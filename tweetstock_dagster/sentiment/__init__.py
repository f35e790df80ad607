"""VADER, SentiWordNet and StockSentiWordNet scores."""
