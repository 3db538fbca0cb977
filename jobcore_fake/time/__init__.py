"""The virtual clock, and the driver that moves it or gives up."""
