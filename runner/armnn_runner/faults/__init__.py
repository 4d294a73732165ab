"""The known faults as they are declared, and the traits of a model by which one is triggered."""
