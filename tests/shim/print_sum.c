#include <stdio.h>

int sumOfSquares(int n);

int main(void) { printf("%d\n", sumOfSquares(10)); }
