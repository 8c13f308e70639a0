check = {'judge': files('check.cpp')}
