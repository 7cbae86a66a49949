from ._script import main

main()
