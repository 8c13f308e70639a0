// For the libraries of which the helpers need only the name.
