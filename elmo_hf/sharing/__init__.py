"""What goes with a model to other people: its card, its pictures, and the Hub."""
