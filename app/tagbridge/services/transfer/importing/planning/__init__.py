"""Works out what an import has to do, before anything is changed."""
