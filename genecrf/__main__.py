from genecrf.cli import main

main()
