from seekmend.cli import main

main()
