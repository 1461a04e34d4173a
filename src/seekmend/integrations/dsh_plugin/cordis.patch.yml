- insert:
    - id: seekmend
      name: dsh-seekmend
