"""One module a screen. `console.ui.registry` loads each when it is first opened."""
